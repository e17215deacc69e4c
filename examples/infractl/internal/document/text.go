package document

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var errTooLarge = fmt.Errorf("is larger than the limit of %d MiB", MaxBytes>>20)

// decodeText returns data as UTF-8 with Unix line ends and no byte order marks.
func decodeText(data []byte) (string, error) {
	if len(data) > MaxBytes {
		return "", errTooLarge
	}
	if wide, unit := wideEncoding(data); wide != nil {
		if len(data)%unit != 0 {
			return "", errors.New("is UTF-16 or UTF-32 that ends in the middle of a character")
		}
		var err error
		if data, err = wide.NewDecoder().Bytes(data); err != nil {
			return "", err
		}
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	// Files that were joined have a mark where each began, and DOS ends one with Ctrl-Z.
	text = strings.ReplaceAll(strings.TrimLeft(text, "\ufeff"), "\n\ufeff", "\n")
	text = strings.TrimSuffix(text, "\x1a")

	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) {
			return "", fmt.Errorf("line %d: is neither UTF-8 nor UTF-16; save the file as UTF-8", number)
		}
		if strings.ContainsFunc(line, func(r rune) bool { return r < ' ' && !unicode.IsSpace(r) }) {
			return "", fmt.Errorf("line %d: has a control character, so this is not YAML or JSON", number)
		}
	}
	return text, nil
}

// wideEncoding tells UTF-16 and UTF-32 by their mark, or by the zeros in a first character that is ASCII.
func wideEncoding(data []byte) (_ encoding.Encoding, unit int) {
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case len(data) < 2:
	case starts("\x00\x00"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), 4
	case starts("\xff\xfe\x00\x00"), bytes.HasPrefix(data[1:], []byte{0, 0, 0}):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), 4
	case starts("\xfe\xff"), data[0] == 0:
		return xunicode.UTF16(xunicode.BigEndian, xunicode.IgnoreBOM), 2
	case starts("\xff\xfe"), data[1] == 0:
		return xunicode.UTF16(xunicode.LittleEndian, xunicode.IgnoreBOM), 2
	}
	return nil, 1
}
