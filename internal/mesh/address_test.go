package mesh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
)

// twoInterfaces is a host named "me", at 192.0.2.1 and 198.51.100.1, whose own
// name resolves to loopback.
var twoInterfaces = hostView{
	lookup: func(_ context.Context, name string) ([]netip.Addr, error) {
		known := map[string]string{"me": "127.0.1.1", "localhost": "127.0.0.1", "peer": "198.51.100.2"}
		if address, ok := known[name]; ok {
			name = address
		}
		ip, err := netip.ParseAddr(name)
		if err != nil {
			return nil, errors.New("no such host")
		}
		return []netip.Addr{ip}, nil
	},
	source: func(peer netip.Addr) (netip.Addr, bool) {
		return netip.MustParseAddr("198.51.100.1"), netip.MustParsePrefix("198.51.100.0/24").Contains(peer)
	},
	outward: func() (netip.Addr, bool) { return netip.MustParseAddr("192.0.2.1"), true },
}

func TestPlacement(t *testing.T) {
	for _, test := range []struct{ bind, advertise, join, secret, want string }{
		{want: "127.0.0.1:0 as 127.0.0.1:0"},
		{secret: "s", want: "127.0.0.1:0 as 127.0.0.1:0"},
		{join: "localhost:7 127.0.0.1:8", secret: "s", want: "127.0.0.1:0 as 127.0.0.1:0"},
		{join: "[::1]:7", want: "[::1]:0 as [::1]:0"},
		{join: "me:7", want: "127.0.0.1:0 as 127.0.0.1:0"},
		{join: "me:7", secret: "s", want: "0.0.0.0:0 as 192.0.2.1:0"},
		{join: "me:7 peer:7", secret: "s", want: "0.0.0.0:0 as 198.51.100.1:0"},
		{join: "later:7 peer:7", secret: "s", want: "0.0.0.0:0 as 198.51.100.1:0"},
		{join: "later:7", secret: "s", want: "0.0.0.0:0 as 192.0.2.1:0"},
		{bind: ":7", want: "127.0.0.1:7 as 127.0.0.1:0"},
		{bind: ":7", secret: "s", want: "0.0.0.0:7 as 192.0.2.1:0"},
		{bind: ":7", join: "peer:7", secret: "s", want: "0.0.0.0:7 as 198.51.100.1:0"},
		{bind: "0.0.0.0:7", join: "peer:7", secret: "s", want: "0.0.0.0:7 as 198.51.100.1:0"},
		{bind: "0.0.0.0:7", join: "localhost:7", secret: "s", want: "0.0.0.0:7 as 192.0.2.1:0"},
		{bind: "me:7", join: "me:7 peer:7", secret: "s", want: "0.0.0.0:7 as 198.51.100.1:0"},
		{bind: "192.0.2.1:7", join: "peer:7", secret: "s", want: "192.0.2.1:7 as 192.0.2.1:0"},
		{bind: ":7", advertise: "203.0.113.1", secret: "s", want: "0.0.0.0:7 as 203.0.113.1:0"},
		{advertise: "203.0.113.1:9", secret: "s", want: "0.0.0.0:9 as 203.0.113.1:9"},
		{advertise: "::1", want: "[::1]:0 as [::1]:0"},
		{join: "peer:7", want: "set RONDO_SECRET"},
		{bind: "0.0.0.0:7", want: "set RONDO_SECRET"},
		{bind: "[::]:7", want: "set RONDO_SECRET"},
		{bind: "192.0.2.1:7", want: "set RONDO_SECRET"},
		{bind: "me", want: "set RONDO_BIND"},
		{bind: ":70000", want: "set RONDO_BIND"},
		{advertise: "later", want: "set RONDO_ADVERTISE"},
	} {
		config := Config{Bind: test.bind, Advertise: test.advertise, Join: strings.Fields(test.join), Secret: test.secret}
		p, err := twoInterfaces.place(t.Context(), config)
		if got := fmt.Sprint(p.bind, " as ", p.advertise, " ", err); !strings.Contains(got, test.want) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestFreePortCopesWithATakenTwin(t *testing.T) {
	tries := 0
	p, err := openPortWith(netip.AddrPortFrom(loopback, 0), func(network string, address *net.UDPAddr) (*net.UDPConn, error) {
		if tries++; tries < 3 {
			if squatter, err := net.ListenUDP(network, address); err == nil {
				defer squatter.Close()
			}
		}
		return net.ListenUDP(network, address)
	})
	check(t, err)
	defer p.close()
	if tries < 3 || p.tcp.Addr().String() != p.udp.LocalAddr().String() {
		t.Errorf("after %d tries: TCP on %v, UDP on %v", tries, p.tcp.Addr(), p.udp.LocalAddr())
	}
}
