# SPDX-License-Identifier: GPL-2.0-only
"""A throwaway Kerberos realm on the server, for mounts with RPCSEC_GSS."""

from .nfs import EXPORT, EXPORT_OPTIONS

PACKAGES = ["krb5-admin-server", "krb5-kdc"]
FLAVOURS = ["krb5", "krb5i", "krb5p"]

CONFIGURATION = """
[libdefaults]
    default_realm = TEST
    dns_lookup_kdc = false
    dns_canonicalize_hostname = false
[realms]
    TEST = {
        kdc = server.test
        database_name = /tmp/principals
        key_stash_file = /tmp/stash
    }
"""


def join(guest, name, client, server):
    (guest.share / "krb5.conf").write_text(CONFIGURATION)
    guest.run(f"""
        rm -f /etc/{{hosts,idmapd.conf,krb5.conf,krb5.keytab,nfs.conf}}
        cp krb5.conf /etc
        printf '%s %s\\n' 127.0.0.1 localhost {client.address} client.test \\
            {server.address} server.test >/etc/hosts
        printf '[General]\\nDomain = test\\n' >/etc/idmapd.conf
        hostname {name}.test
        modprobe rpcsec_gss_krb5
    """)


def set_up(client, server):
    """To be called once the NFS server runs."""
    join(client, "client", client, server)
    join(server, "server", client, server)
    # rpc.gssd sets up its contexts over TCP, and the client's root is a nobody.
    server.run(f"""
        echo 'tcp 2049' >/proc/fs/nfsd/portlist
        exportfs -i -o sec={':'.join(FLAVOURS)},{EXPORT_OPTIONS} '*:/srv'
        chmod 777 {EXPORT}
        kdb5_util create -s -P throwaway
        for host in client server; do
            kadmin.local addprinc -randkey nfs/$host.test
            kadmin.local ktadd -k /tmp/$host.keytab nfs/$host.test
        done
        cp /tmp/server.keytab /etc/krb5.keytab
        cp /tmp/client.keytab /share
        krb5kdc
        rpc.svcgssd
    """)
    (client.share / "client.keytab").write_bytes((server.share / "client.keytab").read_bytes())
    client.run("""
        cp client.keytab /etc/krb5.keytab
        mkdir /run/rpc_pipefs
        mount -t rpc_pipefs rpc_pipefs /run/rpc_pipefs
        rpc.gssd -p /run/rpc_pipefs
    """)
