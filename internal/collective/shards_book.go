package collective

// A dealBook is what a group remembers of who computed which shards.
type dealBook struct{}
