//go:build !linux

package box

func (w *wire) Read(packet []byte) (int, error) { return w.plainRead(packet) }

func (w *wire) queued() bool { return false }
