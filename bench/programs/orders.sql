-- Fills, indexes, groups, updates and prunes a table in memory. @rows is set by the caller.
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, details TEXT, amount INTEGER);
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < @rows)
INSERT INTO orders
SELECT n, printf('customer-%d', n * 7919 % 20011),
       json_object('sku', hex(n * 31 % 5003), 'lines', json_array(n % 7, n % 11, n % 13)), n % 997
FROM numbers;
CREATE INDEX by_customer ON orders (customer);
CREATE TABLE totals AS
SELECT customer, sum(amount) AS total, group_concat(json_extract(details, '$.sku')) AS skus
FROM orders GROUP BY customer;
UPDATE orders SET details = json_set(details, '$.note', upper(replace(customer, '-', ' ')))
WHERE id % 2 = 0;
DELETE FROM orders WHERE id % 5 = 0;
SELECT 'checksum', count(DISTINCT lower(details) || customer), sum(total + length(skus))
FROM orders JOIN totals USING (customer);
