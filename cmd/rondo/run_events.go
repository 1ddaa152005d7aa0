package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rondo-go/rondo/cmd/rondo/internal/launch"
)

// parseEvents reads --add, --term and --kill. Events with the same delay happen in that order.
func (f *runFlags) parseEvents() ([]launch.Event, error) {
	events, err := parseEach(launch.Add, f.adds, parseAddition)
	if err != nil {
		return nil, err
	}
	started := f.workers // The most workers that the job may start, apart from replacements.
	for _, e := range events {
		if started += e.Number; started > launch.MaxWorkers {
			return nil, fmt.Errorf("%v: with -n that makes over %d workers", e, launch.MaxWorkers)
		}
	}
	parseTarget := func(text string) (launch.Event, error) {
		e, err := parseSignal(text)
		if err == nil && e.Number-started >= f.restarts {
			err = fmt.Errorf("the workers are numbered 0 to %d", started+f.restarts-1)
		}
		return e, err
	}
	terms, err := parseEach(launch.Terminate, f.terms, parseTarget)
	if err != nil {
		return nil, err
	}
	kills, err := parseEach(launch.Kill, f.kills, parseTarget)
	return slices.Concat(events, terms, kills), err
}

// parseEach gives parse each of a flag's values in lower case, and without the quotes and spaces around it.
func parseEach(action launch.Action, texts []string, parse func(string) (launch.Event, error)) ([]launch.Event, error) {
	var events []launch.Event
	for _, text := range texts {
		clean := strings.ToLower(strings.Trim(text, " \t\r\n\"'"))
		if clean == "" {
			continue // It follows a trailing comma.
		}
		e, err := parse(clean)
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", action, text, err)
		}
		e.Action = action
		events = append(events, e)
	}
	return events, nil
}

func parseSignal(text string) (launch.Event, error) {
	target, delayText, _ := strings.Cut(text, "@")
	target = strings.TrimSpace(target)
	rank, err := strconv.Atoi(target)
	delay, valid := parseDelay(delayText)
	switch {
	case valid && target == "all":
		return launch.Event{Number: launch.All, Delay: delay}, nil
	case valid && err == nil && rank >= 0:
		return launch.Event{Number: rank, Delay: delay}, nil
	}
	return launch.Event{}, errors.New("write RANK@DELAY, as in 0@1s or 2@500ms, or all@DELAY")
}

func parseAddition(text string) (launch.Event, error) {
	countText, delayText, counted := strings.Cut(text, "@")
	if !counted {
		countText = "1"
		delayText = text
	}
	count, err := strconv.Atoi(strings.TrimSpace(countText))
	delay, valid := parseDelay(delayText)
	if err != nil || !valid || count < 1 || count > launch.MaxWorkers {
		return launch.Event{}, fmt.Errorf("write COUNT@DELAY, as in 2@1s, with a COUNT from 1 to %d", launch.MaxWorkers)
	}
	return launch.Event{Number: count, Delay: delay}, nil
}

func parseDelay(text string) (delay time.Duration, valid bool) {
	delay, err := time.ParseDuration(strings.Join(strings.Fields(text), ""))
	return delay, err == nil && delay >= 0
}
