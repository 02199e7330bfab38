# shellcheck shell=sh
# add-etcd-user.sh: adds the user that the CIS profile insists on, unless it exists.
id etcd || useradd --system --user-group --no-create-home --shell /sbin/nologin etcd
