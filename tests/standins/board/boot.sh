#!/bin/bash
# What the stand-in board does when it is switched on. /standin is this folder, /seed what board.py made for it.
set -euo pipefail
# QEMU looks here before it opens a path, which lets an arm64 program see files in /proc that the kernel lacks.
proc=/etc/qemu-binfmt/aarch64/proc

first_boot() {
    useradd --create-home --shell /bin/bash nvidia
    chpasswd --crypt-method SHA256 </seed/password
    install -D -o nvidia -m 600 /seed/id.pub /home/nvidia/.ssh/authorized_keys
    chown nvidia /home/nvidia/.ssh
    install -m 600 /seed/host /etc/ssh/standin_key
    install -m 440 /seed/sudoers /etc/sudoers
    install /standin/tools/{nvpmodel,swapon,swapoff} /usr/sbin/
    install /standin/tools/jetson_clocks /usr/bin/
    cp /standin/identity/* /etc/
    mkdir -p "$proc/device-tree" /var/lib/nvpmodel
    printf 'NVIDIA Jetson Xavier NX Developer Kit\0' >"$proc/device-tree/model"
    printf 'nvidia,p3449-0000+p3668-0000\0nvidia,p3509-0000+p3668-0000\0nvidia,tegra194\0' >"$proc/device-tree/compatible"
    echo pmode:0005 >/var/lib/nvpmodel/status
    echo "127.0.0.1 $HOSTNAME" >>/etc/hosts
    [[ -e /lib/x86_64-linux-gnu ]] || ln -s /usr/lib/x86_64-linux-gnu /lib/ # Debian 11 keeps /lib apart from /usr/lib
    cp /seed/apt.conf /etc/apt/apt.conf.d/99standin
    [[ ! -s /seed/mirror ]] || bash /seed/mirror.sh "$(</seed/mirror)" /etc/apt/sources.list
}

[[ -d /home/nvidia ]] || first_boot
mkdir -p /run/sshd /run/systemd/system
echo usual >/run/standin-clocks
printf '%s\n' 'Filename Type Size Used Priority' '/dev/zram0 partition 1048572 0 5' >"$proc/swaps"

# In systemd's place: runs the enabled units that are a single command.
for unit in /etc/systemd/system/multi-user.target.wants/*.service; do
    if [[ $(readlink "$unit") == /etc/* ]] && grep -qx Type=oneshot "$unit"; then
        read -ra command < <(sed -n 's/^ExecStart=//p' "$unit")
        "${command[@]}" || true
    fi
done
exec /usr/sbin/sshd -D -e -f /seed/sshd_config
