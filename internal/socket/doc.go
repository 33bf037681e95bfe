// Package socket is what the proxy does with sockets beyond package net: it listens on TCP and Unix
// addresses alike, sees that a peer has hung up, and on Linux makes short reads and writes cheaper.
// It knows nothing of what the bytes mean.
package socket
