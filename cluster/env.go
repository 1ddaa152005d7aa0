package cluster

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// maxWorkers bounds every count and list, before anything is allocated for it.
const maxWorkers = 16384

// An env reads variables. One that is blank counts as unset.
type env func(string) string

func (e env) get(name string) string { return clean(e(name)) }

func (e env) has(name string) bool { return e.get(name) != "" }

// first returns the first of the names that is set, or else the first.
func (e env) first(names ...string) string {
	for _, name := range names {
		if e.has(name) {
			return name
		}
	}
	return names[0]
}

// number reads a variable that must be set, to a value from low to high.
func (e env) number(name string, low, high int) (int, error) {
	if !e.has(name) {
		return 0, fmt.Errorf("%s is not set, though other variables describe a job: set it too", name)
	}
	n, err := parseNumber(e.get(name), low, high)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return n, nil
}

// numberOr is number for a variable that may be unset.
func (e env) numberOr(name string, low, high, unset int) (int, error) {
	if !e.has(name) {
		return unset, nil
	}
	return e.number(name, low, high)
}

func (e env) rankAndSize(rankName, sizeName string) (rank, size int, err error) {
	if size, err = e.number(sizeName, 1, maxWorkers); err != nil {
		return 0, 0, err
	}
	if rank, err = e.number(rankName, 0, size-1); err != nil {
		return 0, 0, fmt.Errorf("%w (%s is %d)", err, sizeName, size)
	}
	return rank, size, nil
}

// optional parses a variable, or returns the zero value if it is unset.
func optional[T any](e env, name string, parse func(string) (T, error)) (value T, err error) {
	if !e.has(name) {
		return value, nil
	}
	if value, err = parse(e.get(name)); err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return value, err
}

func parseNumber(text string, low, high int) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < low || n > high {
		return 0, fmt.Errorf("%.40q is not a whole number from %d to %d", text, low, high)
	}
	return n, nil
}

// clean removes what editors and env files leave around a value: white space,
// a byte order mark, and quotes that no shell has taken off.
func clean(text string) string {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	for _, quote := range []string{`"`, `'`} {
		inner, opened := strings.CutPrefix(text, quote)
		inner, closed := strings.CutSuffix(inner, quote)
		if opened && closed && !strings.Contains(inner, quote) {
			return strings.TrimSpace(inner)
		}
	}
	return text
}

// splitList splits at commas, semicolons and white space.
func splitList(text string) ([]string, error) {
	var items []string
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }) {
		if len(items) == maxWorkers {
			return nil, fmt.Errorf("the list has more than %d entries, which is the limit", maxWorkers)
		}
		items = append(items, clean(item))
	}
	if len(items) == 0 {
		return nil, fmt.Errorf("%.40q has no entries: list some, or unset it", text)
	}
	return items, nil
}
