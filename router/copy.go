package router

// planCopy plans COPY and LOAD DATA. The query of a COPY gets a plan of its own when it runs.
func (b *builder) planCopy() {
	c := b.Tree.Copy
	switch {
	case c == nil:
		b.refuse("Use LOAD DATA, or INSERT.", "LOAD XML is not supported")
		return
	case !c.Client && b.mysql:
		b.refuse("Use LOAD DATA LOCAL, which sends the client's file.", "LOAD DATA cannot read a file on a shard's server")
	case !c.Client:
		b.refuse(`Use STDIN or STDOUT, as psql's \copy does.`, "COPY cannot use a file or a program on a shard's server")
	}
	if !c.In {
		return
	}
	b.Writes = true
	b.assignments(c.Set, &scope{opaque: true})
	t := b.Tables[c.Table]
	writable := b.checkWritable(t)
	if writable {
		b.guard(t, len(t.KeptKeys) > 0 || c.Replace && t.GuardsDelete)
	}
	if writable && (t.Placement != nil || b.Guarded || b.Sharded()) {
		b.Target = t
	} else if b.Sharded() {
		b.refuse(splitRemedy, "a load into a view or a temporary table cannot read a sharded table")
	}
	if b.assigns && b.Target != nil {
		b.refuse("Give each column a plain value.", "a load into table %q cannot assign variables in SET", t.Label)
	}
	if c.Where != nil && b.Target != nil {
		b.checkCalls(t, c.Where.Span)
	}
}
