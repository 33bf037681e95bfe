const [driver, , host, port, user, password, database] = process.argv.slice(2)
const login = { host, port, user, password, database }
const mark = driver === 'mysql2' ? '?' : '$1'

async function main () {
  const db = driver === 'mysql2' ? await require('mysql2/promise').createConnection(login) : await new (require('pg').Pool)(login).connect()
  const run = (db.execute ?? db.query).bind(db)
  const read = key => run('SELECT balance, note FROM bench_account WHERE id = ' + mark, [key])
  const write = key => run('UPDATE bench_account SET writes = writes + 1 WHERE id = ' + mark, [key])
  const works = [read, write, key => db.query('BEGIN').then(() => read(key)).then(() => write(key)).then(() => db.query('COMMIT'))]

  for await (const line of require('readline').createInterface(process.stdin)) {
    const [work, milliseconds, rows] = line.split(' ').map(Number)
    const end = performance.now() + milliseconds
    let count = 0
    do await works[work](++count * 7919 % rows + 1); while (performance.now() < end)
    console.log(count)
  }
  process.exit()
}

main()
