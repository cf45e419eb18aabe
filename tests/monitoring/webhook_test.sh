#!/usr/bin/env bash
# scripts/examples/check-webhook, against a listener on loopback.
#
#   tests/monitoring/webhook_test.sh RDMABENCH
# shellcheck source=tests/monitoring/nights.sh
source "$(dirname "${BASH_SOURCE[0]}")/nights.sh"
webhook=$root/scripts/examples/check-webhook

# Keeps the last request in `headers` and `body`, and answers with the status that its path names.
perl -MIO::Socket::INET -e '
  my $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1) or die $!;
  sub save { open my $file, ">", $_[0] or die $!; print $file $_[1] }
  save("port", $server->sockport);
  while (my $client = $server->accept) {
    my $head = do { local $/ = "\r\n\r\n"; <$client> };
    read $client, my $body, ($head =~ /^content-length: (\d+)/im)[0];
    save("headers", $head);
    save("body", $body);
    printf $client "HTTP/1.1 %d Done\r\nContent-Length: 0\r\n\r\n", $head =~ m{ /(\d+)};
  }' &
listener=$!
eventually test -s port
address=http://127.0.0.1:$(<port)
export WEBHOOK_URL=$address/200

import_nights "$awkward" 1 10 380
ends_with 0 "$webhook"
holds "a good night" Passed "$said"
[[ ! -e body ]] || fail "a good night was posted"

import_nights "$awkward" 11 11 190
ends_with 1 "$webhook"
holds "the request" '^POST /200 ' "$(<headers)"
holds "the request" '^Content-Type: application/json' "$(<headers)"
text=$(jq --raw-output .text body)
holds "the post" '^Failed' "$text"
[[ $text != *[\<\>]* ]] || fail "the post has markup: $text"
same "the post" "$said" "$(sed 's/&lt;/</g; s/&gt;/>/g; s/&amp;/\&/g' <<<"$text")"
[[ $said == *"$awkward"* && ! -e ran ]] || fail "the testbed's name did not stay text: $said"

# A check that cannot run has not passed either.
ends_with 2 "$webhook" --db absent.db
holds "the post" 'no database at absent.db' "$(<body)"

WEBHOOK_URL=$address/500 ends_with 3 "$webhook"
holds "a refused post" 'could not be posted' "$said"
WEBHOOK_URL='' ends_with 2 "$webhook"
holds "no address" 'set WEBHOOK_URL' "$said"
