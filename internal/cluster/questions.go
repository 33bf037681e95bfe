package cluster

import (
	"encoding/json"
	"slices"
	"time"
)

// answerLimit is how long Ask waits for a proxy that does not answer.
const answerLimit = 2 * time.Second

// question is what a proxy asks of the others, in its report.
type question struct {
	ID   int64
	Body json.RawMessage
}

// OnQuestion sets what answers the other proxies' Ask, with JSON. It must not wait for anything.
func (c *Cluster) OnQuestion(answer func(body json.RawMessage) json.RawMessage) {
	c.peers.mu.Lock()
	defer c.peers.mu.Unlock()
	c.peers.answerer = answer
}

// Ask puts a question to the other proxies, and returns the answers of those that can be reached.
func (c *Cluster) Ask(body json.RawMessage) (answers []json.RawMessage) {
	p, q := &c.peers, question{newID(), body}
	if others, _ := p.exchange(); len(others) == 0 {
		return nil
	}
	p.mu.Lock()
	p.report.Questions = append(p.report.Questions, q)
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.report.Questions = slices.DeleteFunc(p.report.Questions, func(o question) bool { return o.ID == q.ID })
	}()
	for since := time.Now(); ; time.Sleep(pollEvery / 2) {
		others, _ := p.exchange() // without the first shard, nobody can be reached
		awaited := func(other peer) bool { return other.alive && other.Answers[q.ID] == nil }
		if slices.ContainsFunc(others, awaited) && time.Since(since) < answerLimit {
			continue
		}
		for _, other := range others {
			if answer := other.Answers[q.ID]; answer != nil {
				answers = append(answers, answer)
			}
		}
		return answers
	}
}

// answer answers each of the others' questions once, and keeps the answer while it is asked.
func (p *peers) answer() {
	given := p.report.Answers
	p.report.Answers = map[int64]json.RawMessage{}
	for _, other := range p.others {
		for _, q := range other.Questions {
			switch {
			case !other.alive:
			case given[q.ID] != nil:
				p.report.Answers[q.ID] = given[q.ID]
			case p.answerer != nil:
				p.report.Answers[q.ID] = p.answerer(q.Body)
			default:
				p.report.Answers[q.ID] = json.RawMessage("[]")
			}
		}
	}
}
