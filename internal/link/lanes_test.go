package link

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/rondo-go/rondo/internal/mesh"
	"github.com/rondo-go/rondo/internal/pool"
	"github.com/rondo-go/rondo/internal/tasks"
)

// patience is how long a wait may take before it counts as a hang.
const patience = time.Minute

// onEveryLane runs a test on the two ends of each kind of lane, which it must close.
func onEveryLane(t *testing.T, test func(t *testing.T, near, far lane)) {
	run := func(name string, connect func(*testing.T) [2]*mesh.LaneConn) {
		t.Run(name, func(t *testing.T) {
			var lanes [2]lane
			var ends errgroup.Group
			for i, conn := range connect(t) {
				hub := &Hub{Config: Config{Pool: &pool.Pool{}, Timeout: patience}, tasks: tasks.New()}
				ends.Go(func() (err error) {
					lanes[i], err = hub.establish(conn, i == 0)
					return err
				})
			}
			must(t, ends.Wait())
			test(t, lanes[0], lanes[1])
		})
	}
	run("tcp", connectTCP)
	run("tls", connectTLS)
	if runtime.GOOS == "linux" {
		run("shm", connectUnix)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connectUnix(t *testing.T) (ends [2]*mesh.LaneConn) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	must(t, err)
	for i, fd := range fds {
		file := os.NewFile(uintptr(fd), "socket")
		conn, err := net.FileConn(file)
		must(t, err)
		must(t, file.Close())
		t.Cleanup(func() { conn.Close() })
		ends[i] = &mesh.LaneConn{Conn: conn}
	}
	return ends
}

func connectTCP(t *testing.T) [2]*mesh.LaneConn {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	dialed, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	accepted, err := listener.Accept()
	must(t, err)
	return [2]*mesh.LaneConn{{Conn: dialed}, {Conn: accepted}}
}

func connectTLS(t *testing.T) [2]*mesh.LaneConn {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{"lane"}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	config := &tls.Config{
		ServerName: "lane", RootCAs: x509.NewCertPool(), SessionTicketsDisabled: true,
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
	}
	config.RootCAs.AddCert(certificate)
	ends := connectTCP(t)
	ends[0].Secure = func(c net.Conn) *tls.Conn { return tls.Client(c, config) }
	ends[1].Secure = func(c net.Conn) *tls.Conn { return tls.Server(c, config) }
	return ends
}
