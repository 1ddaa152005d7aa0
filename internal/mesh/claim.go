package mesh

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"github.com/rondo-go/rondo/internal/lineage"
)

// A child inherits the variables that give its parent a rank. It would be taken for its parent's replacement, and wait
// for a Sync that its parent may make only once the child has ended. So a founder holds a local socket that is named
// after its process and its place, and looks for that of an ancestor before it starts. Nothing is sent over it.

// claimRank returns nil if there is nothing to claim, or no way to.
func claimRank(c Config, k keys) io.Closer {
	if !isOneOfSeveral(c) {
		return nil
	}
	listener, err := listenLocal(claimName(c, k, os.Getpid()))
	if err != nil {
		return nil
	}
	return listener
}

func checkAncestors(c Config, k keys) error {
	if !isOneOfSeveral(c) {
		return nil
	}
	for _, ancestor := range lineage.Ancestors() {
		if conn, err := dialLocal(context.Background(), claimName(c, k, ancestor.ID)); err == nil {
			conn.Close()
			return fmt.Errorf("this process has inherited rank %d of %d from its parent or an earlier ancestor, process %d, which has that place in the job: "+
				"to run it alone, set RONDO_RANK=0 and RONDO_WORKERS=1, and unset RONDO_BIND and RONDO_JOIN", c.Self.Founder, c.Self.Founders, ancestor.ID)
		}
	}
	return nil
}

func isOneOfSeveral(c Config) bool { return c.Self.Founder >= 0 && c.Self.Founders > 1 }

// claimName depends on the job's name and secret through the key, and on its addresses, since jobs need have neither.
func claimName(c Config, k keys, process int) uint64 {
	mac := hmac.New(sha256.New, k.handshake)
	fmt.Fprintln(mac, "claim", process, c.Self.Founder, c.Self.Founders, c.Bind, c.Join)
	return binary.LittleEndian.Uint64(mac.Sum(nil))
}
