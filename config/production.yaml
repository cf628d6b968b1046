# The settings that the systemd units and the image read, as /etc/nsjudge/config.yaml.
# defaults.yaml lists all the others.

redis_url: unix:///run/nsjudge/redis.sock
# nginx.conf is one proxy. Set this to 0 if clients reach the port themselves.
trusted_proxies: 1

data_dir: /var/lib/nsjudge/server
toolchains_dir: /var/lib/nsjudge/toolchains
languages_dir: /etc/nsjudge/languages
cache_dir: /var/cache/nsjudge
# Not in /tmp or /run, which many hosts mount noexec.
work_dir: /var/cache/nsjudge/work
