; A pipeline of lazy streams: closures and tail calls, with almost nothing alive.

(define (from n) (cons n (lambda () (from (+ n 1)))))
(define (rest stream) ((cdr stream)))

(define (map function stream)
  (cons (function (car stream)) (lambda () (map function (rest stream)))))

(define (filter wanted stream)
  (if (wanted (car stream))
      (cons (car stream) (lambda () (filter wanted (rest stream))))
      (filter wanted (rest stream))))

(define (fold-first count sum stream)
  (if (= count 0) sum (fold-first (- count 1) (fold sum (car stream)) (rest stream))))

(print (fold-first (scaled 1500000) 0
                   (map (lambda (n) (+ n n))
                        (filter (lambda (n) (< 0 (% n 3))) (from 1)))))
