// Package textfile reads the small text files that people edit by hand.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limit is the size of the largest file that is read.
const Limit = 1 << 20

// ErrTooLarge refuses input past Limit.
var ErrTooLarge = errors.New("larger than the limit of 1 MiB")

// Read returns a file's text as Decode does.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := Decode(file)
	if errors.Is(err, ErrTooLarge) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, err
}

// Decode returns UTF-8 with Unix line ends, honouring a byte order mark.
func Decode(r io.Reader) ([]byte, error) {
	saved, err := io.ReadAll(io.LimitReader(r, Limit+1))
	if err != nil {
		return nil, err
	}
	if len(saved) > Limit {
		return nil, ErrTooLarge
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
}
