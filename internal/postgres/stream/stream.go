package stream

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/replicate/change"
)

const (
	connectLimit = 10 * time.Second
	// confirmEvery is how often the server learns what is durable, and so that capture is alive.
	confirmEvery = 250 * time.Millisecond
	goodbyeLimit = time.Second
)

// epoch is what the protocol's times count from.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()

// Stream implements replicate.Source.
func (s *source) Stream(ctx context.Context, name string, after change.Position, sink change.Sink) error {
	if err := s.checkSlot(ctx, name, after); err != nil {
		return err
	}
	conn, err := s.connect(ctx)
	if err != nil {
		return classify(err)
	}
	defer func() { _ = conn.Conn.Close() }()
	conn.Frontend.Send(&pgproto3.Query{String: fmt.Sprintf("START_REPLICATION SLOT %s LOGICAL %s (proto_version '1', publication_names %s)",
		syntax.QuoteName(name), Dialect{}.Format(after), syntax.QuoteString(name))})
	if err := conn.Frontend.Flush(); err != nil {
		return classify(err)
	}
	ctx, stop := context.WithCancel(ctx)
	var confirming sync.WaitGroup
	defer confirming.Wait()
	defer stop()
	confirming.Go(func() { confirm(ctx, conn.Conn, sink) })
	d := &decoder{source: s, sink: sink, tables: map[uint32]*table{}}
	for {
		message, err := conn.Frontend.Receive()
		if ctx.Err() != nil {
			if err == nil { // the slot is free once the server has hung up
				continue
			}
			return context.Cause(ctx)
		}
		if err != nil {
			return classify(err)
		}
		switch m := message.(type) {
		case *pgproto3.ErrorResponse:
			return classify(pgconn.ErrorResponseToPgError(m))
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return replicate.Unreachable(errors.New("it is shutting down"))
		case *pgproto3.CopyData:
			if err := d.receive(ctx, m.Data); err != nil {
				return err
			}
		}
	}
}

// checkSlot is needed because the server would silently start later than it is asked to.
func (s *source) checkSlot(ctx context.Context, name string, after change.Position) error {
	slot, err := s.slot(ctx, name)
	switch {
	case err != nil:
		return err
	case slot == nil || slot[0] == nil:
		return fmt.Errorf("%w: slot %s was dropped", replicate.ErrGone, name)
	case slot.Bool(1):
		return fmt.Errorf("%w: slot %s fell behind by more than max_slot_wal_keep_size", replicate.ErrGone, name)
	}
	confirmed, err := ParsePosition(slot.Text(0))
	if err == nil && confirmed > after {
		return fmt.Errorf("%w: slot %s is already at %s", replicate.ErrGone, name, slot[0])
	}
	return err
}

func (s *source) connect(ctx context.Context) (*pgconn.HijackedConn, error) {
	config, err := pgconn.ParseConfig(s.url)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["replication"], config.RuntimeParams["client_encoding"] = "database", "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "shardway capture")
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectLimit)
	var paced *pacedConn // under any TLS
	config.DialFunc = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		paced, err = dialPaced(ctx, network, address)
		return paced, err
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err = conn.Exec(ctx, settingsSQL).Close(); err == nil {
		err = conn.SyncConn(ctx)
	}
	if err != nil {
		_ = conn.Close(ctx)
		return nil, err
	}
	paced.start()
	return conn.Hijack()
}

// classify tells the failures that may pass from those that will not.
func classify(err error) error {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return replicate.Unreachable(err)
	}
	err = errors.New(e.Message) // its detail and context may hold a row's values
	if e.Code == inUse.Code || strings.HasPrefix(e.Code, "08") || strings.HasPrefix(e.Code, "53") || strings.HasPrefix(e.Code, "57") {
		return replicate.Unreachable(err)
	}
	return fmt.Errorf("reading the source's log: %w", err)
}

// confirm reports the durable position until ctx ends, and then takes leave.
func confirm(ctx context.Context, conn net.Conn, sink change.Sink) {
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(goodbyeLimit)) })()
	for {
		ended := replicate.Pause(ctx, confirmEvery) != nil
		status := []byte{'r'}
		for range 3 { // written, flushed and applied
			status = binary.BigEndian.AppendUint64(status, uint64(sink.Durable()))
		}
		status = append(binary.BigEndian.AppendUint64(status, uint64(time.Now().UnixMicro()-epoch)), 0)
		message, _ := (&pgproto3.CopyData{Data: status}).Encode(nil) // it is not too long
		if ended {
			_ = conn.SetDeadline(time.Now().Add(goodbyeLimit))
			message, _ = new(pgproto3.Terminate).Encode(message)
		}
		if _, err := conn.Write(message); err != nil || ended {
			return
		}
	}
}
