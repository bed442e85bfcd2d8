# Settings for meterd. "man meterd" describes them, and /usr/share/doc/meterd/examples/meterd.yml has them all.
#
# Check this file:                           meterd --check-config --config.file=/etc/meterd/meterd.yml
# Apply it:                                  sudo systemctl restart meterd
# After a change of an address or workers:   sudo meterd service install

#web.listen-address: 127.0.0.1:9102
#statsd.mapping-config: mapping.yml
