// Drives headless Chromium through its DevTools protocol, on a pipe. Keys and clicks are real input
// events, so the browser's own handling of them is tested too.
'use strict';
const {spawn} = require('child_process');
const {EventEmitter, once} = require('events');
const {setTimeout: sleep} = require('timers/promises');

const KEY_CODES = {Backspace: 8, Tab: 9, Enter: 13, Escape: 27};
const MODIFIERS = {Ctrl: 2, Shift: 8};
const DESKTOP = {width: 1400, height: 900, mobile: false};
const PHONE = {width: 375, height: 700, mobile: true};

class Chromium {
  static async start(directory) {
    const browser = new Chromium(directory);
    const {targetId} = await browser.send('Target.createTarget', {url: 'about:blank'});
    browser.sessionId = (await browser.send('Target.attachToTarget', {targetId, flatten: true})).sessionId;
    for (const domain of ['Page', 'Runtime', 'Network']) await browser.send(`${domain}.enable`);
    await browser.send('Emulation.setFocusEmulationEnabled', {enabled: true});
    return browser;
  }

  constructor(directory) {
    this.process = spawn('chromium', [
      '--headless', '--disable-gpu', '--no-first-run', '--disable-background-networking',
      '--disable-component-update', '--host-resolver-rules=MAP * ~NOTFOUND', '--remote-debugging-pipe',
      `--user-data-dir=${directory}/profile`, ...(process.getuid() === 0 ? ['--no-sandbox'] : []),
    ], {env: {...process.env, HOME: directory}, stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe']});
    this.lastId = 0;
    this.events = new EventEmitter();
    this.exceptions = [];
    this.requests = [];
    this.events.on('Runtime.exceptionThrown', ({params}) => this.exceptions.push(params.exceptionDetails));
    this.events.on('Network.requestWillBeSent', ({params}) => this.requests.push(params.request.url));
    let unread = '';
    this.process.stdio[4].setEncoding('utf8').on('data', text => {
      const messages = (unread + text).split('\0');
      unread = messages.pop();
      for (const message of messages.map(json => JSON.parse(json))) {
        this.events.emit(message.method || `reply ${message.id}`, message);
      }
    });
  }

  async next(event) {
    return (await once(this.events, event, {signal: AbortSignal.timeout(60000)}))[0];
  }

  async send(method, params = {}) {
    const id = ++this.lastId;
    this.process.stdio[3].write(JSON.stringify({id, method, params, sessionId: this.sessionId}) + '\0');
    const reply = await this.next(`reply ${id}`);
    if (reply.error) throw new Error(`${method}: ${reply.error.message}`);
    return reply.result;
  }

  async stop() {
    this.process.stdio[3].end();
    await once(this.process, 'exit');
  }

  async open(url, {screen = DESKTOP, scheme = 'light'} = {}) {
    await this.send('Emulation.setDeviceMetricsOverride', {...screen, deviceScaleFactor: 1});
    await this.send('Emulation.setEmulatedMedia', {features: [{name: 'prefers-color-scheme', value: scheme}]});
    await this.visit('about:blank'); // or a new fragment would not load the page again
    await this.visit(url);
  }

  async visit(url) {
    await Promise.all([this.next('Page.loadEventFired'), this.send('Page.navigate', {url})]);
  }

  async back() {
    const {currentIndex, entries} = await this.send('Page.getNavigationHistory');
    await Promise.all([this.next('Page.frameStoppedLoading'),
      this.send('Page.navigateToHistoryEntry', {entryId: entries[currentIndex - 1].id})]);
  }

  /** Calls the function in the page. */
  async read(inPage, ...values) {
    const {result, exceptionDetails} = await this.send('Runtime.evaluate', {
      expression: `(${inPage})(...${JSON.stringify(values)})`, returnByValue: true, awaitPromise: true,
    });
    if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
    return result.value;
  }

  async until(inPage, ...values) {
    for (const deadline = Date.now() + 30000; !await this.read(inPage, ...values); await sleep(20)) {
      if (Date.now() > deadline) throw new Error(`still false: ${inPage}`);
    }
  }

  /** `press('Tab')`, `press('a', 'Ctrl')`. */
  async press(key, modifier) {
    const event = {
      key,
      modifiers: MODIFIERS[modifier] || 0,
      windowsVirtualKeyCode: KEY_CODES[key] || (/^[a-z0-9 ]$/i.test(key) ? key.toUpperCase().charCodeAt(0) : 0),
    };
    const text = key === 'Enter' ? '\r' : key.length === 1 && !modifier ? key : '';
    await this.send('Input.dispatchKeyEvent', {...event, type: text ? 'keyDown' : 'rawKeyDown', text});
    await this.send('Input.dispatchKeyEvent', {...event, type: 'keyUp'});
  }

  async type(text) {
    for (const key of text) await this.press(key);
  }

  async paste(text) {
    await this.send('Input.insertText', {text});
  }

  async click(selector) {
    const point = await this.read(async selector => {
      const element = document.querySelector(selector);
      element.scrollIntoView({block: 'center', inline: 'center'});
      await new Promise(requestAnimationFrame);
      const box = element.getClientRects()[0];
      return {x: box.x + box.width / 2, y: box.y + box.height / 2};
    }, selector);
    for (const type of ['mousePressed', 'mouseReleased']) {
      await this.send('Input.dispatchMouseEvent', {type, ...point, button: 'left', clickCount: 1});
    }
  }
}

module.exports = {Chromium, DESKTOP, PHONE};
