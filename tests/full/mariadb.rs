//! A throwaway MariaDB.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use hotshard::internals::{Process, Scratch};
use mysql_async::prelude::{FromValue, Queryable};
use mysql_async::{Conn, OptsBuilder};

pub const PASSWORD: &str = "a-db-password";

/// Listens on a socket in its own folder, and has an empty database `shop`.
pub struct MariaDb {
    admin: Conn,
    _server: Process,
    folder: Scratch,
}

impl MariaDb {
    pub async fn start(max_connections: u32) -> Self {
        hotshard::internals::raise_open_file_limit();
        let folder = Scratch::new("hotshard-db-").unwrap();
        let (log, socket) = (folder.path().join("log"), folder.path().join("socket"));
        let command = |program: &str| {
            let mut command = Command::new(program);
            command
                .arg("--no-defaults")
                .arg(format!("--datadir={}/data", folder.path().display()))
                .arg(format!("--tmpdir={}", folder.path().display()))
                .args(["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"])
                .args(rustix::process::geteuid().is_root().then_some("--user=root"))
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(File::create(&log).unwrap());
            command
        };
        let logged = || fs::read_to_string(&log).unwrap();

        let mut install = command("mariadb-install-db");
        install.args(["--auth-root-authentication-method=normal", "--skip-test-db"]);
        let installed = install.status().expect("MariaDB is installed: run .ci/install");
        assert!(installed.success(), "{}", logged());

        let mut server = command("mariadbd");
        server.arg("--skip-networking").arg(format!("--socket={}", socket.display()));
        server.arg(format!("--max-connections={max_connections}"));
        let mut server = Process::spawn(&mut server).unwrap();

        let root = OptsBuilder::default().user(Some("root")).socket(socket.to_str());
        let began = Instant::now();
        let admin = loop {
            if let Ok(connection) = Conn::new(root.clone()).await {
                break connection;
            }
            assert!(server.exit().is_none() && began.elapsed().as_secs() < 120, "{}", logged());
            tokio::time::sleep(Duration::from_millis(50)).await;
        };
        let mut database = Self { admin, _server: server, folder };
        database.run("CREATE DATABASE shop").await;
        database.run(&format!("CREATE USER app@localhost IDENTIFIED BY '{PASSWORD}'")).await;
        database.run("GRANT CREATE, DROP, INSERT, SELECT, UPDATE ON shop.* TO app@localhost").await;
        database
    }

    pub fn url(&self) -> String {
        let folder = self.folder.path().display();
        format!("mysql://app:{PASSWORD}@localhost/shop?socket={folder}/socket")
    }

    pub async fn run(&mut self, statement: &str) {
        self.admin.query_drop(statement).await.unwrap();
    }

    pub async fn column<T: FromValue + Send + 'static>(&mut self, query: &str) -> Vec<T> {
        self.admin.query(query).await.unwrap()
    }

    pub async fn tables(&mut self) -> Vec<String> {
        self.column("SHOW TABLES FROM shop").await
    }

    /// One of the server's own counters.
    pub async fn status(&mut self, name: &str) -> u64 {
        let row = self.admin.query_first(format!("SHOW GLOBAL STATUS LIKE '{name}'")).await;
        row.unwrap().map(|(_, value): (String, u64)| value).unwrap()
    }
}
