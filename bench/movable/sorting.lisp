; Merge sort on lists, with deep recursion.

(define (random-list length rest)
  (if (= length 0) rest (random-list (- length 1) (cons (random-below 1000000) rest))))

(define (merge a b)
  (if (null? a) b
      (if (null? b) a
          (if (< (car b) (car a))
              (cons (car b) (merge a (cdr b)))
              (cons (car a) (merge (cdr a) b))))))

(define (deal list a b)
  (if list (deal (cdr list) (cons (car list) b) a) (merge (sort a) (sort b))))

(define (sort list)
  (if (if list (cdr list)) (deal list '() '()) list))

(define (fold-list sum list)
  (if list (fold-list (fold sum (car list)) (cdr list)) sum))

(print (repeat 4 (lambda (i) (fold-list 0 (sort (random-list (scaled 100000) '())))) 0))
