<?php
// Installs WordPress, and then serves each request in a process of its own, as a web server would.
[$script, , $host, $port, $user, $password, $database] = $argv;
$request = $argv[7] ?? null;
if ($request === null) {
    $php = array_slice(explode("\0", file_get_contents('/proc/self/cmdline')), 0, -1);
    foreach (['install', 'write', '/', '/?p=5', '/?s=river&paged=2', '/?feed=comments-rss2', '/?rest_route=/wp/v2/comments&per_page=4&page=2', 'manage'] as $request) {
        echo shell_exec(implode(' ', array_map('escapeshellarg', [...$php, $request])) . ' || echo failed >&2');
    }
    exit;
}

foreach ([
    'ABSPATH' => getenv('WORDPRESS') . '/', 'DB_HOST' => "$host:$port", 'DB_USER' => $user, 'DB_PASSWORD' => $password, 'DB_NAME' => $database, 'DB_CHARSET' => 'utf8mb4',
    'WP_HOME' => 'http://localhost', 'WP_SITEURL' => 'http://localhost', 'WP_INSTALLING' => $request === 'install', 'WP_USE_THEMES' => true,
    'WP_HTTP_BLOCK_EXTERNAL' => true, 'DISABLE_WP_CRON' => true, 'AUTOMATIC_UPDATER_DISABLED' => true,
] as $name => $value) {
    if ($value) define($name, $value);
}
$table_prefix = 'wp_';
$_SERVER += ['HTTP_HOST' => 'localhost', 'SERVER_NAME' => 'localhost', 'REQUEST_METHOD' => 'GET', 'REQUEST_URI' => $request, 'REMOTE_ADDR' => '127.0.0.1'];
$_SERVER['PHP_SELF'] = '/index.php';
parse_str(parse_url($request, PHP_URL_QUERY) ?? '', $_GET);
ini_set('error_log', '/dev/stderr'); // where a failed query is reported, which fails the test

require ABSPATH . 'wp-includes/plugin.php';
add_filter('pre_http_request', fn() => new WP_Error('blocked', 'The test makes no requests.'));
add_filter('pre_wp_mail', fn() => true);
add_filter('pre_option_default_pingback_flag', fn() => '0');
add_filter('pre_option_ping_sites', fn() => '');
add_filter('wp_is_comment_flood', fn() => false, 99);
add_filter('upload_dir', fn($folder) => ['path' => getenv('TMPDIR'), 'basedir' => getenv('TMPDIR')] + $folder);
require ABSPATH . 'wp-settings.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

function say(...$values) { echo json_encode($values), "\n"; }

function install() {
    say(wp_install('Shards', 'admin', 'admin@example.test', false, '', 'password')['user_id']);
    say(dbDelta(wp_get_db_schema())); // compares the tables with their definitions
    update_option('posts_per_page', 4);
}

function write() {
    wp_set_current_user(1);
    for ($i = 1; $i <= 9; $i++) {
        $post = wp_insert_post([
            'post_title' => 'Post ' . $i % 7, 'post_content' => "The river é😀 $i", 'post_status' => 'publish', 'post_date' => "2020-0$i-01 10:00:00",
            'tags_input' => ['all', 'tag' . $i % 3], 'meta_input' => ['rating' => $i % 4, 'colour' => ['red', 'blue'][$i % 2]],
        ], true);
        for ($j = 0, $comment = 0; $j < $i % 4; $j++) {
            $comment = wp_new_comment([
                'comment_post_ID' => $post, 'comment_parent' => $comment, 'comment_content' => "Comment $i.$j", 'comment_author' => 'Reader', 'user_id' => $j % 2,
                'comment_author_email' => 'reader@example.test', 'comment_author_url' => '', 'comment_date' => "2020-0$i-02 10:00:0$j",
                'comment_date_gmt' => "2020-0$i-02 10:00:0$j", 'comment_meta' => ['likes' => $i + $j],
            ], true);
            wp_set_comment_status($comment, 'approve');
        }
        say($post, get_post($post)->post_name, $comment);
    }
}

function manage() {
    global $wpdb;
    wp_set_current_user(1);
    say(wp_update_post(['ID' => 6, 'post_content' => 'Edited']), count(wp_get_post_revisions(6)), update_post_meta(6, 'rating', 9), delete_post_meta_by_key('colour'));
    say(wp_update_comment(['comment_ID' => 3, 'comment_post_ID' => 4]), get_comment_meta(3), wp_spam_comment(5), (bool) wp_trash_post(9), (bool) wp_delete_post(10, true));
    foreach ([
        ['meta_key' => 'rating', 'orderby' => ['meta_value_num' => 'DESC', 'ID' => 'ASC']],
        ['meta_query' => ['relation' => 'OR', ['key' => 'rating', 'value' => [1, 2], 'compare' => 'BETWEEN', 'type' => 'NUMERIC'], ['key' => 'rating', 'compare' => 'NOT EXISTS']]],
        ['tag' => 'tag1,tag2', 'date_query' => [['after' => '2020-01-15']], 'orderby' => ['comment_count' => 'DESC', 'title' => 'ASC', 'ID' => 'ASC']],
        ['post__in' => [8, 4, 7], 'orderby' => 'post__in'],
    ] as $filter) {
        $query = new WP_Query($filter + ['fields' => 'ids']);
        say($query->posts, $query->found_posts);
    }
    say(get_comments(['meta_key' => 'likes', 'orderby' => 'meta_value_num', 'number' => 5, 'fields' => 'ids']), wp_count_comments(), wp_count_posts(), count_user_posts(1));
    say(wp_get_archives(['echo' => false, 'show_post_count' => true]), wp_list_pluck(get_tags(), 'count', 'name'), get_meta_keys());
    delete_expired_transients(true);
    say($wpdb->query("DELETE m FROM $wpdb->commentmeta m LEFT JOIN $wpdb->comments c ON c.comment_ID = m.comment_id WHERE c.comment_approved = 'spam' OR c.comment_ID IS NULL"));
}

if ($request[0] !== '/') {
    $request();
    exit;
}
ob_start(function ($page) use ($request) {
    if (!preg_match_all('/(Post|Comment) \d[.\d]*/', $page, $found)) error_log("$request shows no post or comment");
    return implode("\n", $found[0]) . "\n";
});
wp();
require ABSPATH . WPINC . '/template-loader.php';
