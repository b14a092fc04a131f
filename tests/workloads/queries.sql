-- A few seconds of inserting, indexing, joining and sorting, all in memory.
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, amount REAL, note TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400000)
INSERT INTO orders SELECT i, i * 7919 % 20011, i * 31 % 1000 / 10.0, printf('note %x', i * 2654435761 % 1000003) FROM n;
CREATE INDEX by_customer ON orders(customer);
CREATE INDEX by_note ON orders(note);
SELECT count(*), sum(a.amount * b.amount) FROM orders a JOIN orders b ON a.customer = b.customer WHERE a.id % 8 = 0;
SELECT note, count(*) FROM orders WHERE note LIKE '%a%b%' GROUP BY substr(note, 6, 3) ORDER BY 2 DESC, 1 LIMIT 3;
UPDATE orders SET amount = amount + 1, note = upper(note) WHERE id % 3 = 0;
SELECT sum(rank) FROM (SELECT rank() OVER (PARTITION BY customer % 50 ORDER BY amount) AS rank FROM orders);
