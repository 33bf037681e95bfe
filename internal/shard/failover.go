package shard

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/shardway/shardway/internal/sqlerr"
)

// searchLimit is how long a search for the primary waits for a host. It ends before Watch gives up.
const searchLimit = silenceLimit * 3 / 4

var (
	urlParts     = regexp.MustCompile(`^([^/]*//(?:[^/?]*@)?)([^/?]*)(.*)$`)
	errNoPrimary = errors.New("none of its hosts is a primary")
	errStandby   = errors.New("it takes no writes")
)

// SplitHosts returns a URL for each host that a URL lists with commas.
func SplitHosts(url string) (urls []string) {
	parts := urlParts.FindStringSubmatch(url)
	if parts == nil {
		return []string{url}
	}
	for host := range strings.SplitSeq(parts[2], ",") {
		urls = append(urls, parts[1]+host+parts[3])
	}
	return urls
}

// Primary is how one database tells that a server is the primary.
type Primary struct {
	// SQL is a query with a row only there. Its value differs between servers.
	SQL   string
	Codec Codec
}

// Follow returns a connector to whichever of a URL's hosts is the primary. open returns one host's.
func (p Primary) Follow(url string, open func(url string) (Connector, error)) (Connector, error) {
	urls := SplitHosts(url)
	if len(urls) == 1 {
		return open(url)
	}
	f := &failover{Primary: p}
	for _, url := range urls {
		connector, err := open(url)
		if err != nil {
			return nil, err
		}
		f.hosts = append(f.hosts, &host{Connector: connector, name: urlParts.FindStringSubmatch(url)[2]})
	}
	return f, nil
}

// failover is a Connector that keeps to one host for as long as that takes writes.
type failover struct {
	Primary
	hosts    []*host
	current  atomic.Pointer[host] // nil while there is none
	searches singleflight.Group

	mu   sync.Mutex
	open map[Conn]*host // nil unless watch is running
}

type host struct {
	Connector
	name string
}

func (f *failover) Database() string { return f.hosts[0].Database() }

func (f *failover) Connect(ctx context.Context, login Login) (c Conn, err error) {
	h := f.current.Load()
	if h != nil {
		c, _, err = f.try(ctx, h, login)
	}
	if e, refused := errors.AsType[*sqlerr.Error](err); h == nil || err != nil && (!refused || goingAway(e)) {
		f.current.CompareAndSwap(h, nil)
		found, failure, _ := f.searches.Do("", func() (any, error) { return f.search(ctx) })
		if h = found.(*host); failure != nil {
			return nil, failure
		}
		c, _, err = f.try(ctx, h, login)
	}
	if err == nil {
		f.keep(c, h)
	}
	return c, err
}

// try connects to a host if that is a primary, and returns what tells its server from others.
func (f *failover) try(ctx context.Context, h *host, login Login) (c Conn, server string, err error) {
	if c, err = h.Connect(ctx, login); err != nil {
		return nil, "", err
	}
	if server, err = f.ask(c); err != nil {
		c.Close()
		return nil, "", err
	}
	return c, server, nil
}

func (f *failover) ask(c Conn) (server string, err error) {
	defer time.AfterFunc(searchLimit, c.Close).Stop()
	rows, err := Query(c, f.Codec, f.SQL)
	switch {
	case err != nil:
		return "", err
	case len(rows) == 0:
		return "", errStandby
	}
	return string(rows[0][0]), nil
}

// search asks all hosts. Where two servers take writes it chooses neither, since rows would part ways.
func (f *failover) search(ctx context.Context) (*host, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), searchLimit)
	defer cancel()
	servers, causes := make([]string, len(f.hosts)), make([]string, len(f.hosts))
	var group sync.WaitGroup
	for i, h := range f.hosts {
		group.Go(func() {
			c, server, err := f.try(ctx, h, Login{})
			if servers[i], causes[i] = server, fmt.Sprintf("%s: %v", h.name, err); err == nil {
				c.Close()
			}
		})
	}
	group.Wait()
	first := slices.IndexFunc(servers, func(s string) bool { return s != "" })
	if first < 0 {
		return nil, fmt.Errorf("%w (%s)", errNoPrimary, strings.Join(causes, "; "))
	}
	if other := slices.IndexFunc(servers, func(s string) bool { return s != "" && s != servers[first] }); other >= 0 {
		return nil, fmt.Errorf("both %s and %s take writes: make all hosts but one read-only", f.hosts[first].name, f.hosts[other].name)
	}
	f.current.Store(f.hosts[first])
	return f.hosts[first], nil
}

// keep notes a connection, so that it is closed once its host is no longer the primary.
func (f *failover) keep(c Conn, h *host) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open == nil {
		f.open = map[Conn]*host{}
		go f.watch()
	}
	f.open[c] = h
}

// watch runs for as long as connections are open. It notices a primary that turns read-only, which
// breaks none of them.
func (f *failover) watch() {
	probes := map[*host]Conn{}
	for demoted := (*host)(nil); f.closeFormer(demoted); {
		time.Sleep(watchEvery)
		if demoted = f.current.Load(); demoted == nil || !f.isStandby(demoted, probes) {
			demoted = nil
		}
		f.current.CompareAndSwap(demoted, nil)
	}
	for _, c := range probes {
		c.Close()
	}
}

func (f *failover) isStandby(h *host, probes map[*host]Conn) bool {
	if c := probes[h]; c == nil || c.Broken() {
		c, err := h.Connect(context.Background(), Login{})
		if err != nil {
			return false
		}
		probes[h] = c
	}
	_, err := f.ask(probes[h])
	return errors.Is(err, errStandby)
}

// closeFormer closes the connections to former primaries, and reports whether any others are open.
func (f *failover) closeFormer(demoted *host) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	current := f.current.Load()
	for c, h := range f.open {
		if h == demoted || current != nil && h != current {
			c.Close()
		}
		if c.Broken() {
			delete(f.open, c)
		}
	}
	if len(f.open) == 0 {
		f.open = nil
	}
	return f.open != nil
}
