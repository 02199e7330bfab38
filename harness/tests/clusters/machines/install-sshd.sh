# shellcheck shell=sh
# install-sshd.sh: makes the node image into a machine that the user qa reaches over SSH, with sudo.
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends openssh-server sudo
rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
useradd --create-home --shell /bin/bash qa
mkdir /home/qa/.ssh
echo 'qa ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/qa
# Nothing tells pods of a shutdown, so each reboot would wait for them for 90 s.
echo DefaultTimeoutStopSec=3 >>/etc/systemd/system.conf
