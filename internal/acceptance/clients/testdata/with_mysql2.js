const mysql = require('mysql2/promise')

const [host, port, user, password, database] = process.argv.slice(3)
const login = { host, port, user, password, database }
const print = (...values) => console.log(JSON.stringify(values, (key, value) => key === 'serverStatus' ? value & 3 : value))
const show = result => result.then(([rows]) => print(rows), e => print(e.code, e.sqlState, e.sqlMessage))

async function main () {
  const db = await mysql.createConnection(login)
  await show(db.query('INSERT INTO author SET ?', { email: 'é@x', name: "O'Hara 😀", born: new Date(1970, 0, 2) }))
  await show(db.execute('INSERT INTO book (author_id, title, price, printed, facts, scan) VALUES (?, ?, ?, ?, ?, ?)',
    [5, 'T', 1.25, new Date(1e12), { a: [1] }, Buffer.from([0, 255])]))
  await show(db.query('INSERT INTO book (author_id, title) VALUES ?', [[[3, 'p'], [1, 'q'], [2, 'r'], [4, 's']]]))
  for (const id of [9, '4', 2.5, true, null]) await show(db.execute('SELECT * FROM book WHERE id = ?', [id]))
  await show(db.execute('SELECT id FROM book ORDER BY price DESC, id LIMIT ? OFFSET ?', ['3', '1']))
  await show(db.query({ sql: 'SELECT * FROM author a JOIN book b ON b.author_id = a.id WHERE b.id IN (?) ORDER BY b.id', nestTables: true }, [[1, 4, 6]]))
  await show(db.query({ sql: 'SELECT * FROM review r JOIN book b ON b.id = r.book_id ORDER BY r.id', nestTables: true }))
  await show(db.query({ sql: 'SELECT b.genre_id, count(*) n FROM book b GROUP BY 1 ORDER BY 1', nestTables: true }))
  await show(db.execute('UPDATE book SET price = ? WHERE price <= ?', [8, 8]))
  await show(db.execute('INSERT INTO author (email) VALUES (?) ON DUPLICATE KEY UPDATE name = ?, id = LAST_INSERT_ID(id)', ['b@x', 'Bee']))
  await show(db.execute('INSERT INTO author (email) VALUES (?)', ['c@x']))
  await show(db.query('REPLACE INTO tag VALUES ?', [[['rare', 1], ['x', 2]]]))

  await db.query('SET NAMES latin1') // which the driver hears of by session tracking
  await show(db.query("SELECT id, hex('é') FROM author WHERE email = 'é@x'"))
  await db.beginTransaction()
  await show(db.execute('DELETE FROM author WHERE id > ?', [1]))
  await db.query('SET @kept = 1')
  await db.changeUser(login)
  await show(db.query('SELECT count(*), @kept FROM author'))

  const streamed = []
  for await (const row of db.connection.query('SELECT name FROM tag ORDER BY name').stream()) streamed.push(row.name)
  print(streamed)
  const scan = Buffer.alloc(17 << 20, 'abc')
  await show(db.execute('UPDATE book SET scan = ? WHERE id = ?', [scan, 3]))
  print((await db.execute('SELECT scan FROM book WHERE id = ?', [3]))[0][0].scan.equals(scan))
  await db.end()

  const pool = mysql.createPool({ ...login, multipleStatements: true })
  await show(pool.query('UPDATE tag SET uses = uses + 1; SELECT sum(uses) FROM tag; DELETE FROM review WHERE stars < 3'))
  print(await Promise.all([1, 2, 3, 4, 5, 6].map(id => pool.execute('UPDATE book SET price = ? WHERE id = ?', [id + 5, id]).then(([r]) => r.info))))
  await pool.end()
}

main()
