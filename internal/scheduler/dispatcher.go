//go:build defaultdispatcher

package scheduler

// Tests set the tag to show that the actors share nothing and rely on no order but that of their mailboxes.
const inline = false
