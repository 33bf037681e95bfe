package txn

import "github.com/shardway/shardway/internal/shard"

// Script is a group of statements under construction. It reuses its buffers.
type Script struct {
	group []*shard.Request
	own   []*shard.Request
}

// Add appends the statement that the parts spell.
func (s *Script) Add(parts ...string) {
	if len(s.own) <= len(s.group) {
		s.own = append(s.own, new(shard.Request))
	}
	r := s.own[len(s.group)]
	*r = shard.Request{SQL: r.SQL[:0], Params: r.Params[:0]}
	for _, part := range parts {
		r.SQL = append(r.SQL, part...)
	}
	s.group = append(s.group, r)
}

// Prepared appends a statement that the shard keeps prepared, with parameters as text.
func (s *Script) Prepared(sql string, params ...string) {
	s.Add(sql)
	r := s.group[len(s.group)-1]
	r.Prepared = true
	for _, p := range params {
		r.Params = append(r.Params, shard.Param{Data: []byte(p)})
	}
}

// send sends the statements, then r unless that is nil, and then more, and empties the script.
func (s *Script) send(c shard.Conn, r *shard.Request, more ...*shard.Request) error {
	if r != nil {
		s.group = append(append(s.group, r), more...)
	}
	if len(s.group) == 0 {
		return nil
	}
	err := c.Send(s.group...)
	clear(s.group)
	s.group = s.group[:0]
	return err
}
