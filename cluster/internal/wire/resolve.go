package wire

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"strconv"
)

// Split checks the form of a host:port address that is to be dialled.
func Split(addr string) (host string, port uint16, err error) {
	host, text, err := net.SplitHostPort(addr)
	if err != nil {
		return "", 0, err
	}
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return "", 0, &net.AddrError{Err: "invalid port", Addr: addr}
	}
	return cmp.Or(host, "127.0.0.1"), uint16(n), nil
}

// Resolve returns at least one address for host:port, only those of IPv4 if
// it has any: that is the family which a listener on a host name chooses.
func Resolve(ctx context.Context, addr string) ([]netip.AddrPort, error) {
	host, port, err := Split(addr)
	if err != nil {
		return nil, err
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.AddrPort{netip.AddrPortFrom(ip.Unmap(), port)}, nil
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	var v4, v6 []netip.AddrPort
	for _, ip := range ips {
		if ip = ip.Unmap(); ip.Is4() {
			v4 = append(v4, netip.AddrPortFrom(ip, port))
		} else {
			v6 = append(v6, netip.AddrPortFrom(ip, port))
		}
	}
	if len(v4) == 0 {
		return v6, nil
	}
	return v4, nil
}
