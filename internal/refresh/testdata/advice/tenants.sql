CREATE TABLE plans (id int PRIMARY KEY, name varchar(9));
CREATE TABLE tenants (id SERIAL PRIMARY KEY, plan_id int NOT NULL, FOREIGN KEY (plan_id) REFERENCES plans (id));
CREATE TABLE users (id int PRIMARY KEY, tenant_id int NOT NULL, email varchar(20) UNIQUE, FOREIGN KEY (tenant_id) REFERENCES tenants (id));
CREATE TABLE projects (id int PRIMARY KEY, tenant_id int NOT NULL, FOREIGN KEY (tenant_id) REFERENCES tenants (id));
CREATE TABLE tasks (id int PRIMARY KEY, tenant_id int NOT NULL, project_id int NOT NULL, assignee int,
  FOREIGN KEY (tenant_id) REFERENCES tenants (id), FOREIGN KEY (project_id) REFERENCES projects (id) ON DELETE CASCADE, FOREIGN KEY (assignee) REFERENCES users (id));
CREATE TABLE task_comments (id int PRIMARY KEY, task_id int NOT NULL, created_by int NOT NULL,
  FOREIGN KEY (task_id) REFERENCES tasks (id), FOREIGN KEY (created_by) REFERENCES users (id));
CREATE TABLE migrations (version int PRIMARY KEY);
CREATE TABLE exports (id SERIAL PRIMARY KEY, body text);
INSERT INTO plans SELECT n, 'p' FROM SERIES(10);
INSERT INTO tenants (plan_id) SELECT n % 10 + 1 FROM SERIES(20);
INSERT INTO users SELECT n, n % 20 + 1, concat('u', n) FROM SERIES(100);
INSERT INTO projects SELECT n, n % 20 + 1 FROM SERIES(60);
INSERT INTO tasks SELECT n, ((n - 1) % 60 + 1) % 20 + 1, (n - 1) % 60 + 1, nullif(n % 100, 0) FROM SERIES(300);
INSERT INTO task_comments SELECT n, n % 300 + 1, n % 100 + 1 FROM SERIES(500);
INSERT INTO migrations SELECT n FROM SERIES(7);
----
exports: {strategy: round_robin}
tenants: {strategy: round_robin}
projects: {strategy: key_affinity, parent: tenants}
tasks: {strategy: key_affinity, parent: tenants}
task_comments: {strategy: key_affinity, parent: tasks}
users: {strategy: key_affinity, parent: tenants}
migrations: {strategy: reference}
plans: {strategy: reference}
