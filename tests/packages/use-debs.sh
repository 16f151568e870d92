#!/bin/bash
# test-debs.sh runs this as root in a new system, whose /mnt has the packages and the inputs.
set -euxo pipefail
cd /mnt
export XDG_RUNTIME_DIR=/tmp DEBIAN_FRONTEND=noninteractive

apt-get install --yes --no-install-recommends ./dist/{sortd,libsortd0,libsortd-dev}_*.deb

[[ $(id --name --groups sortd) == sortd*render* ]]
grep '^ExecStart="/usr/bin/sortd"' /lib/systemd/system/sortd.service /usr/lib/systemd/user/sortd.service
ls /lib/systemd/system/sortd{.socket,-nvidia.service} /usr/lib/systemd/user/sortd.socket
ls -L /usr/share/man/{man1/{sortd,sortctl}.1,man3/{libsortd,sortd_sort}.3}.gz
[[ -z $(find /etc/systemd -name 'sortd*') ]]

# As a user who is not in the group sortd, and with no Vulkan loader.
as_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
"${as_user[@]}" sortctl start
[[ $("${as_user[@]}" ./one-call) == $'-1\n0.25\n2.5\n1e+09' ]]
"${as_user[@]}" ./use-programs.sh logs

apt-get purge --yes sortd libsortd0 libsortd-dev
[[ -z $(find /etc /usr -name '*sortd*' -o -name 'sortctl*') ]]
