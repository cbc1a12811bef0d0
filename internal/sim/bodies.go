package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	strictjson "sigs.k8s.io/json"
)

// Body returns a request's body, and leaves it to be read again.
func Body(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body) // a vendor gets it already in memory
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

// Decode reads JSON into a vendor's schema. It refuses unknown keys, keys in
// the wrong letter case and wrong types.
func Decode[T any](document []byte, into *T) error {
	unknown, err := strictjson.UnmarshalStrict(document, into)
	return errors.Join(append(unknown, err)...)
}

// Encode writes plain data as JSON.
func Encode[T any](value T) json.RawMessage {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

// Respond answers with a JSON body, which may be empty.
func Respond(w http.ResponseWriter, status int, body json.RawMessage) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body) // into a buffer
}
