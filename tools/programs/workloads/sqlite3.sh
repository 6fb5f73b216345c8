# shellcheck shell=sh
# Indexes, joins and full-text search
records 40000 >input
under sqlite3 data.db <<'END'
pragma synchronous = off;
pragma cache_size = -32000;
create table t(id integer, word text, value integer);
.separator " "
.import input t
create index by_word on t(word, value);
create virtual table search using fts5(body);
insert into search select group_concat(word || ' v' || value, ' ') from t group by id / 10;
select count(*) from search where search match 'word1*';
select a.word, count(*), sum(b.value) from t a join t b using (word) group by 1 order by 3, 1 limit 50;
vacuum;
pragma integrity_check;
END
