package main

import (
	"fmt"
	"net/http"
	"unicode/utf8"
)

// maxName bounds the bytes of a counter's name.
const maxName = 256

func (s *service) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /counters/{name}", func(w http.ResponseWriter, r *http.Request) { s.serveCounter(w, r, 1) })
	mux.HandleFunc("GET /counters/{name}", func(w http.ResponseWriter, r *http.Request) { s.serveCounter(w, r, 0) })
	mux.HandleFunc("GET /ready", func(w http.ResponseWriter, _ *http.Request) {
		if !s.ready() {
			unavailable(w)
		}
	})
	return mux
}

func (s *service) ready() bool { return closed(s.group.Admitted()) && !closed(s.stopped) }

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func unavailable(w http.ResponseWriter) {
	http.Error(w, "this peer is not in the job, and has counted nothing; ask another", http.StatusServiceUnavailable)
}

func (s *service) serveCounter(w http.ResponseWriter, r *http.Request, add int64) {
	name := r.PathValue("name")
	if len(name) > maxName || !utf8.ValidString(name) {
		http.Error(w, fmt.Sprintf("a name is up to %d bytes of UTF-8", maxName), http.StatusBadRequest)
		return
	}
	if !s.ready() {
		unavailable(w)
		return
	}
	answer := make(chan int64, 1)
	select {
	case s.requests <- request{name, add, answer}:
	case <-s.stopped:
		unavailable(w)
		return
	}
	if count, ok := <-answer; ok {
		fmt.Fprintln(w, count)
	} else {
		http.Error(w, "this peer was lost during the request, which may have been counted", http.StatusInternalServerError)
	}
}
