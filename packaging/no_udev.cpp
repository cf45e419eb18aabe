// Debian's static hwloc asks libudev about disks, which rdmabench never makes it list. With these
// in place of that library, a release does not need it. hwloc calls no other once udev_new has
// failed.
extern "C" {
void* udev_new() { return nullptr; }
void* udev_unref() { return nullptr; }
void* udev_device_new_from_subsystem_sysname() { return nullptr; }
void* udev_device_get_property_value() { return nullptr; }
void* udev_device_unref() { return nullptr; }
}
