<?php
[, , $dialect, $host, $port, $user, $password, $database] = $argv;
$db = new PDO(($dialect === 'postgres' ? 'pgsql' : 'mysql') . ":host=$host;port=$port;dbname=$database", $user, $password);

$read = function ($key) use ($db) {
    $query = $db->prepare('SELECT balance, note FROM bench_account WHERE id = ?');
    $query->execute([$key]);
    return $query->fetch() ?: throw new Exception('no row');
};
$write = fn($key) => $db->prepare('UPDATE bench_account SET writes = writes + 1 WHERE id = ?')->execute([$key]);
$works = [$read, $write, fn($key) => [$db->beginTransaction(), $read($key), $write($key), $db->commit()]];

while ([$work, $milliseconds, $rows] = fscanf(STDIN, '%d %d %d')) {
    $end = hrtime(true) + $milliseconds * 1e6;
    $count = 0;
    do $works[$work](++$count * 7919 % $rows + 1); while (hrtime(true) < $end);
    echo "$count\n";
}
