//go:build !amd64

package stamp

func hasCounter() bool { return false }

func readCounter() int64 { return 0 }
