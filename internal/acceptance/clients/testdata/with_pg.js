const { Pool } = require('pg')
const Cursor = require('pg-cursor')

const [host, port, user, password, database] = process.argv.slice(3)
const print = (...values) => console.log(JSON.stringify(values))
const brief = r => [r.command, r.rowCount, r.fields.map(f => f.name), r.rows]

async function main () {
  const pool = new Pool({ host, port, user, password, database })
  const db = await pool.connect()
  const show = (...query) => db.query(...query).then(r => print(...[r].flat().map(brief)), e => print(e.code, e.message, e.detail, e.constraint, e.position))

  await show('INSERT INTO author (email, born) VALUES ($1, $2) RETURNING *', ['é@x', new Date(1970, 0, 2)])
  await show('INSERT INTO book (author_id, title, price, printed, facts, scan) VALUES ($1, $2, $3, $4, $5, $6) RETURNING *',
    [5, 'T', 1.25, new Date(1e12), { a: [1] }, Buffer.from([0, 255])])
  await show('INSERT INTO book (author_id, title) SELECT * FROM unnest($1::int[], $2::text[]) RETURNING id, author_id', [[3, 1, 2, 4], ['p', 'q', 'r', 's']])
  await show('INSERT INTO tag SELECT * FROM json_populate_recordset(NULL::tag, $1) ON CONFLICT (name) DO UPDATE SET uses = excluded.uses RETURNING *',
    [JSON.stringify([{ name: 'old', uses: 3 }, { name: 'x', uses: 1 }])])
  await show('SELECT id, title FROM book WHERE id = ANY($1) ORDER BY id LIMIT $2 OFFSET $3', [[1, 4, 6, 9], 2, 1])
  await show('SELECT a.id, json_agg(b.title ORDER BY b.id) FROM author a LEFT JOIN book b ON b.author_id = a.id GROUP BY a.id ORDER BY 1')
  for (const email of ['a@x', 'c@x', 'none', null]) await show({ name: 'by_email', text: 'SELECT * FROM author WHERE email = $1', values: [email] })
  await show('UPDATE tag SET uses = uses + 1; SELECT sum(uses) FROM tag; DELETE FROM review WHERE stars < 3')
  await show("DELETE FROM review; INSERT INTO author (email) VALUES ('a@x')") // undoes both
  await show('SELECT * FROM book WHERE id = $1', ['one'])
  await show('SELECT count(*) FROM review')
  await show('')

  await show('BEGIN')
  await show('UPDATE book SET author_id = $1 WHERE id = $2', [2, 1])
  await show('INSERT INTO book_tag VALUES ($1, $2)', [1, 'none'])
  await show('SELECT 1')
  await show('COMMIT')

  const cursor = db.query(new Cursor('SELECT id, title FROM book WHERE price > $1 ORDER BY price DESC, id', [1]))
  print(await cursor.read(4), await cursor.read(4))
  await cursor.close()
  await show({ text: 'SELECT id FROM book ORDER BY id', rows: 5 })

  const scan = Buffer.alloc(17 << 20, 'abc')
  await show('UPDATE book SET scan = $1 WHERE id = $2', [scan, 3])
  await show('SELECT md5(scan) FROM book WHERE id = 3')
  db.release()
  print(await Promise.all([1, 2, 3, 4, 5, 6].map(id => pool.query('UPDATE book SET price = $1 WHERE id = $2 RETURNING title', [id, id]).then(r => r.rows))))
  await pool.end()
}

main()
