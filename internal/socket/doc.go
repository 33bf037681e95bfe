// Package socket makes reads and writes of short messages cheaper.
package socket
