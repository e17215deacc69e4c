package instance

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
)

// UserData is what a machine is given at its first boot. It often holds
// secrets, so it prints as "[redacted]" with every verb. JSON holds it in
// full, as does string(data).
type UserData string

const (
	maxUserData = 16384
	// gzipOverhead is more than gzip can add to data of the greatest size.
	gzipOverhead = 128
)

// String hides the data.
func (u UserData) String() string {
	if u == "" {
		return ""
	}
	return "[redacted]"
}

// Format hides the data from package fmt.
func (u UserData) Format(f fmt.State, _ rune) {
	_, _ = io.WriteString(f, u.String()) // A Formatter has no way to fail.
}

// payload returns the bytes to send. The gzip header has no time or name, so they are the same each time.
func (u UserData) payload(compress bool) []byte {
	if !compress || u == "" {
		return []byte(u)
	}
	var zipped bytes.Buffer
	// The level is valid, and writes to memory do not fail.
	w, _ := gzip.NewWriterLevel(&zipped, gzip.BestCompression)
	_, _ = w.Write([]byte(u))
	_ = w.Close()
	return zipped.Bytes()
}

func (u UserData) checkSize(compress bool) error {
	if len(u) <= maxUserData-gzipOverhead {
		return nil
	}
	switch size := len(u.payload(compress)); {
	case size <= maxUserData:
		return nil
	case compress:
		return fmt.Errorf("is %d bytes when compressed; the most is %d", size, maxUserData)
	default:
		return fmt.Errorf("is %d bytes; the most is %d, so shorten it or set compressUserData", size, maxUserData)
	}
}
