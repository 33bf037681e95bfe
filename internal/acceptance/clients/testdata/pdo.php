<?php
[, $dialect, $host, $port, $user, $password, $database] = $argv;
$postgres = $dialect === 'postgres';
$db = new PDO(($postgres ? 'pgsql' : 'mysql') . ":host=$host;port=$port;dbname=$database", $user, $password);

function say(...$values) { echo json_encode($values), "\n"; }

function show(string $sql, array $args = []) {
    global $db;
    try {
        $s = $db->prepare($sql);
        $s->execute($args);
        say($s->rowCount(), $s->columnCount() ? $s->fetchAll(PDO::FETCH_ASSOC) : null);
    } catch (PDOException $e) {
        say($e->errorInfo);
    }
}

foreach ([true, false] as $round => $emulated) {
    $db->setAttribute(PDO::ATTR_EMULATE_PREPARES, $emulated);
    show('INSERT INTO author (email, name, born) VALUES (:email, :name, :born)', ['email' => "é$round@x", 'name' => "O'Hara \\", 'born' => '1970-01-02']);
    say($author = $db->lastInsertId());
    show('INSERT INTO book (author_id, title, price) VALUES (?, ?, ?), (?, ?, ?)', [$author, 'T', 1.25, 2, 'U', null]);
    say($db->lastInsertId($postgres ? 'book_id_seq' : null));
    show('SELECT a.email, b.title, b.price FROM author a JOIN book b ON b.author_id = a.id WHERE a.id IN (?, ?) ORDER BY b.id', [$author, 1]);
    show('SELECT genre_id, count(*) AS n, avg(price) AS mean FROM book WHERE price > ? GROUP BY genre_id ORDER BY n, genre_id', [2]);
    show('INSERT INTO tag (name) VALUES (?)', ['old']);

    $page = $db->prepare('SELECT id, title FROM book ORDER BY title, id LIMIT ? OFFSET ?');
    $page->bindValue(1, 3, PDO::PARAM_INT);
    $page->bindValue(2, 2, PDO::PARAM_INT);
    $page->execute();
    say(array_diff_key($page->getColumnMeta(1), ['pgsql:table_oid' => 0]), $page->fetchAll(PDO::FETCH_KEY_PAIR));

    $db->beginTransaction();
    show('DELETE FROM author WHERE id > ?', [1]);
    say($db->inTransaction(), $db->rollBack(), $db->inTransaction());
    say($db->exec('UPDATE tag SET uses = uses + 1; UPDATE review SET stars = 1 WHERE stars > 3'));
}

$scan = fopen('php://temp', 'w+');
fwrite($scan, str_repeat("\0\xff'", 100000));
rewind($scan);
$store = $db->prepare('UPDATE book SET scan = ? WHERE id = ?');
$store->bindParam(1, $scan, PDO::PARAM_LOB);
$store->bindValue(2, 4);
$store->execute();
show('SELECT md5(scan) AS digest FROM book WHERE id = 4');

if ($postgres) {
    $walk = $db->prepare('SELECT id FROM book WHERE id > ? ORDER BY id', [PDO::ATTR_CURSOR => PDO::CURSOR_SCROLL]);
    $walk->execute([1]);
    say($walk->fetch(PDO::FETCH_NUM, PDO::FETCH_ORI_LAST), $walk->fetch(PDO::FETCH_NUM, PDO::FETCH_ORI_PRIOR), $walk->fetch(PDO::FETCH_NUM, PDO::FETCH_ORI_ABS, 2));
    $db->pgsqlCopyFromArray('tag', ["x\t1", "y\t2"]);
    $tags = $db->pgsqlCopyToArray('tag');
    sort($tags);
    say($tags);
} else {
    $db->setAttribute(PDO::ATTR_EMULATE_PREPARES, true);
    $results = $db->query('SELECT count(*) FROM book; SELECT max(uses) FROM tag');
    say($results->fetchColumn(), $results->nextRowset(), $results->fetchColumn());
}
say($db->getAttribute(PDO::ATTR_SERVER_VERSION));
