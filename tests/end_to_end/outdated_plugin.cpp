// All that a plug-in for some other interface version is sure to have.
extern "C" int telescope_interface_version() { return 0; }
