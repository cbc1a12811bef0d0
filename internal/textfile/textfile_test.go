package textfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestEverySavedFormReadsAlike(t *testing.T) {
	for _, want := range []string{"", "a", "name = \"杭州 🚀\"\n\nsize = 3\n"} {
		windows := strings.ReplaceAll(want, "\n", "\r\n")
		for _, saved := range []string{want, windows, "\ufeff" + windows, utf16(unicode.LittleEndian, windows), utf16(unicode.BigEndian, want)} {
			if got, err := Decode(iotest.OneByteReader(strings.NewReader(saved))); err != nil || string(got) != want {
				t.Errorf("%q reads as %q, %v", saved, got, err)
			}
		}
	}
}

func TestOtherBytesAreLeftAlone(t *testing.T) {
	const latin1 = "caf\xe9 \r \ufeff"
	if got, err := Decode(strings.NewReader(latin1)); err != nil || string(got) != latin1 {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTheLimitIsOnTheFileAsSaved(t *testing.T) {
	for name, c := range map[string]struct {
		saved string
		want  error
	}{
		"at the limit":         {strings.Repeat("a", Limit), nil},
		"a byte over":          {strings.Repeat("a", Limit+1), ErrTooLarge},
		"smaller once decoded": {utf16(unicode.LittleEndian, strings.Repeat("a", Limit/2)), ErrTooLarge},
		"larger once decoded":  {utf16(unicode.LittleEndian, strings.Repeat("杭", Limit/2-1)), nil},
	} {
		if _, err := Decode(strings.NewReader(c.saved)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestErrorsNameTheFileOnce(t *testing.T) {
	dir := t.TempDir()
	large := filepath.Join(dir, "large")
	if err := os.WriteFile(large, make([]byte, Limit+1), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]error{filepath.Join(dir, "absent"): fs.ErrNotExist, large: ErrTooLarge, dir: nil} {
		if _, err := Read(path); err == nil || strings.Count(err.Error(), path) != 1 || want != nil && !errors.Is(err, want) {
			t.Errorf("%s gives %v", path, err)
		}
	}
}
