package mesh

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// lookupTimeout bounds the name lookups that choose a worker's address.
const lookupTimeout = 3 * time.Second

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// hostView is what choosing an address needs to know about the host.
type hostView struct {
	// lookup resolves a name. On success it returns at least one address.
	lookup func(ctx context.Context, name string) ([]netip.Addr, error)
	// source returns the local address that routes to a peer.
	source func(peer netip.Addr) (netip.Addr, bool)
	// outward returns a local address other than loopback.
	outward func() (netip.Addr, bool)
}

var thisHost = hostView{lookup: lookupHost, source: sourceAddress, outward: outwardAddress}

// placement is where a worker listens and where it is dialled. A port of 0
// in advertise stands for the port that was bound.
type placement struct {
	bind, advertise netip.AddrPort
	// guessed says that nothing has shown that other hosts reach advertise.
	guessed bool
}

// place applies the rules documented at [Config].
func (h hostView) place(ctx context.Context, c Config) (placement, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	bindIP, bindPort, err := h.parse(ctx, c, c.Bind)
	if err != nil {
		return placement{}, fmt.Errorf("cannot listen on %q: set RONDO_BIND to a host:port of this host: %w", c.Bind, err)
	}
	ip, port, err := h.parse(ctx, c, withPort(c.Advertise))
	if err != nil {
		return placement{}, fmt.Errorf("cannot advertise %q: set RONDO_ADVERTISE to a host:port that others can dial: %w", c.Advertise, err)
	}
	if c.Bind == "" {
		bindPort = port
	}
	var guessed bool
	switch {
	case concrete(ip):
		bindIP = cmp.Or(bindIP, bindFor(ip))
	case concrete(bindIP):
		ip = bindIP
	default:
		// With no peer to go by, a fixed address and a secret mean that
		// workers elsewhere will come to this one.
		// So does listening on every address, whatever the peers of this host dial.
		awaited := c.Secret != "" && (len(c.Join) == 0 && (c.Bind != "" || c.Advertise != "") || bindIP.IsUnspecified())
		ip, guessed = h.facingPeers(ctx, c, awaited)
		if c.Secret == "" {
			bindIP = cmp.Or(bindIP, ip) // The error below names it, unless it is loopback.
		}
		bindIP = cmp.Or(bindIP, bindFor(ip))
	}
	if !bindIP.IsLoopback() && c.Secret == "" {
		return placement{}, fmt.Errorf("will not listen on %v, beyond loopback, without a secret: set RONDO_SECRET to the same random string on every worker", bindIP)
	}
	return placement{netip.AddrPortFrom(bindIP, bindPort), netip.AddrPortFrom(ip, port), guessed}, nil
}

// parse resolves a host:port. Its IP is invalid if there is no host, and
// unspecified if the host is this one's own name.
func (h hostView) parse(ctx context.Context, c Config, address string) (netip.Addr, uint16, error) {
	if address == "" {
		return netip.Addr{}, 0, nil
	}
	host, port, err := splitAddress(address)
	if err != nil || host == "" {
		return netip.Addr{}, port, err
	}
	ips, err := h.lookup(ctx, host)
	if err != nil {
		return netip.Addr{}, 0, err
	}
	if c.Secret != "" && ownName(host, ips[0]) {
		return netip.IPv4Unspecified(), port, nil
	}
	return ips[0], port, nil
}

// facingPeers returns the local address at which the Join addresses reach
// this worker, or a guess if there are other hosts but none to go by.
func (h hostView) facingPeers(ctx context.Context, c Config, awaited bool) (ip netip.Addr, guessed bool) {
	var local netip.Addr
	elsewhere := awaited
	for _, address := range c.Join {
		host, _, _ := splitAddress(address)
		ips, err := h.lookup(ctx, host)
		switch {
		case err != nil, c.Secret != "" && ownName(host, ips[0]):
			elsewhere = true
		case ips[0].IsLoopback() || ips[0].IsUnspecified():
			local = cmp.Or(local, loopbackLike(ips[0]))
		default:
			if ip, ok := h.source(ips[0]); ok {
				return ip, false
			}
			elsewhere = true
		}
	}
	if elsewhere {
		if ip, ok := h.outward(); ok {
			return ip, true
		}
	}
	return cmp.Or(local, loopback), false
}

// ownName reports whether a host name resolves to loopback only because it
// is this host's, as Debian arranges. Other hosts resolve it differently.
func ownName(host string, ip netip.Addr) bool {
	_, err := netip.ParseAddr(host)
	return err != nil && ip.IsLoopback() && !strings.Contains(host, "localhost") && host != "ip6-loopback"
}

// bindFor returns the IP to bind for an advertised one. That may belong to a NAT,
// and peers may know this host by another. Go listens on 0.0.0.0 in both families.
func bindFor(advertised netip.Addr) netip.Addr {
	if advertised.IsLoopback() {
		return advertised
	}
	return netip.IPv4Unspecified()
}

func loopbackLike(ip netip.Addr) netip.Addr {
	if ip.Is6() {
		return netip.IPv6Loopback()
	}
	return loopback
}

func concrete(ip netip.Addr) bool { return ip.IsValid() && !ip.IsUnspecified() }

func splitAddress(address string) (string, uint16, error) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, err
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return "", 0, fmt.Errorf("port %q is not a number from 0 to 65535", digits)
	}
	return host, uint16(port), nil
}

// withPort gives a bare host the port 0.
func withPort(address string) string {
	if _, _, err := net.SplitHostPort(address); err == nil || address == "" {
		return address
	}
	return net.JoinHostPort(strings.Trim(address, "[]"), "0")
}

// lookupHost puts IPv4 first, so that workers agree on a name with both kinds.
func lookupHost(ctx context.Context, name string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{ip.Unmap()}, nil
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	for i, ip := range ips {
		ips[i] = ip.Unmap()
	}
	slices.SortStableFunc(ips, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return ips, err
}

// sourceAddress asks the routing table: connecting a UDP socket sends nothing.
func sourceAddress(peer netip.Addr) (netip.Addr, bool) {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(peer, 9)))
	if err != nil {
		return netip.Addr{}, false
	}
	defer conn.Close()
	return ipOf(conn.LocalAddr()), true
}

// outwardAddress takes the interface of the default route, or else the first
// that runs, preferring IPv4.
func outwardAddress() (netip.Addr, bool) {
	found := outwardAddresses()
	if len(found) == 0 {
		return netip.Addr{}, false
	}
	return found[max(slices.IndexFunc(found, netip.Addr.Is4), 0)], true
}

// outwardAddresses lists the addresses at which other hosts might reach this one.
func outwardAddresses() []netip.Addr {
	var found []netip.Addr
	interfaces, _ := net.Interfaces()
	if preferred, err := net.InterfaceByName(defaultInterface()); err == nil {
		interfaces = slices.Insert(interfaces, 0, *preferred)
	}
	for _, face := range interfaces {
		if face.Flags&net.FlagRunning == 0 {
			continue
		}
		addresses, _ := face.Addrs()
		for _, address := range addresses {
			if ip := ipOf(address); ip.IsGlobalUnicast() && !slices.Contains(found, ip) {
				found = append(found, ip)
			}
		}
	}
	return found
}

// ipOf returns the IP of an address, or an invalid one if it has none.
func ipOf(address net.Addr) netip.Addr {
	var raw net.IP
	switch a := address.(type) {
	case *net.TCPAddr:
		raw = a.IP
	case *net.UDPAddr:
		raw = a.IP
	case *net.IPNet:
		raw = a.IP
	}
	ip, _ := netip.AddrFromSlice(raw)
	return ip.Unmap()
}

// leavesHost reports whether a connection's other end is on another host.
func leavesHost(conn net.Conn) bool {
	peer := ipOf(conn.RemoteAddr())
	return peer.IsValid() && !peer.IsLoopback() && peer != ipOf(conn.LocalAddr())
}
