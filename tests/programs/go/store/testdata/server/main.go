package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
)

func item(w http.ResponseWriter, r *http.Request) {
	names, path := []string{"pen"}, r.URL.Path
	fmt.Fprint(w, names[len(path)]) // @item
}

func rescued(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			recover()
			w.WriteHeader(status)
		}()
		item(w, r)
	}
}

func main() {
	log.SetOutput(io.Discard)
	http.HandleFunc("/bare", item)
	http.HandleFunc("/rescued", rescued(http.StatusInternalServerError))
	http.HandleFunc("/handled", rescued(http.StatusNotFound))
	http.HandleFunc("/abort", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	server := httptest.NewServer(http.DefaultServeMux)
	for _, path := range []string{"/none", "/handled", "/abort", "/bare", "/rescued", "/rescued"} {
		// Unlike a GET, this is not sent again when the connection breaks.
		if reply, err := http.Post(server.URL+path, "text/plain", nil); err == nil {
			fmt.Print(reply.StatusCode, " ")
			reply.Body.Close()
		}
	}
}
