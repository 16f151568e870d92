#!/bin/bash
# Makes, in the current folder, the files that the manual's examples name. bin/ gets stand-ins for
# the programs whose output they sort, and root/ stands for the root directory.
set -euo pipefail

lines() {
    printf '%s\n' "${@:2}" >"$1"
}

# The arguments are a name, and three little-endian floats as escapes.
npy() {
    printf '\x93NUMPY\x01\x00\x76\x00%-117s\n%b' \
        "{'descr': '<f4', 'fortran_order': False, 'shape': (3,), }" "$2" >"$1"
}

mkdir -p bin bundle root/{scratch,usr/{bin,lib},var/log/pods/shop_{api,db}/app}

lines orders.csv item,region,price tea,west,4.50 rye,east,12 jam,west,3
lines shops.csv region,sales west,9 east,20 west,10
lines urls https://example.org/b https://example.org/a https://example.org/b
lines monday a c
lines tuesday b d
lines numbers.txt 3 1 2
seq 1000 -1 1 >huge.txt
printf %s 'second 2first  1' >keys.bin
npy depths.npy '\0\0\0\x40\0\0\x80\xbf\0\0\0\0'

lines app.log '2024-05-14T10:00:01Z started' '2024-05-14T10:00:09Z failed'
lines berlin.log '2024-05-14 12:00:02 GET /cart'
lines boston.log '2024-05-14 06:00:01 checkpoint'
lines trace.log '10:00:00.123 open' '10:00:02.456 close'
lines billing.log '04/05/2024 10:00:00 invoice'
lines services.log 'api started at 2024-05-14T10:00:02Z' '2024-05-14T10:00:01Z db ready'
lines tickets.csv id,opened,closed 1,2024-05-13T08:00:00Z,2024-05-14T10:00:00Z
lines shifts.csv day,who,at 2024-05-14,ann,10:00:00 2024-05-14,bob,08:00:00
cp app.log berlin.log bundle
tar -czf bundle.tar.gz bundle

cd root/var/log
lines dpkg.log '2024-05-14 10:00:00 status installed jq:amd64 1.6'
echo '2024-04-02 09:00:00 status installed zip:amd64 3.0' | gzip >dpkg.log.2.gz
lines pods/shop_api/app/0.log '2024-05-14T10:00:02.000000000Z stderr F refused'
lines pods/shop_db/app/0.log '2024-05-14T10:00:01.000000000Z stdout F locked'

cd ../../../bin
cat >docker <<'END'
#!/bin/sh
echo 'api-1  | 2024-05-14T10:00:02Z refused'
echo 'db-1   | 2024-05-14T10:00:01Z locked'
END
cat >journalctl <<'END'
#!/bin/sh
case $* in
*json)
    echo '{"__REALTIME_TIMESTAMP":"1715680802000000","MESSAGE":"refused"}'
    echo '{"__REALTIME_TIMESTAMP":"1715680801000000","MESSAGE":"locked"}'
    ;;
*)
    echo '2024-05-14T10:00:02.000000+0000 web nginx[7]: refused'
    ;;
esac
END
chmod +x docker journalctl
