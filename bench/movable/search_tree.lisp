; A persistent search tree: each insertion copies a path, so survivors are scattered.

(define (node key left right) (cons key (cons left right)))

(define (insert tree key)
  (if (null? tree) (node key '() '())
      (let ((here (car tree)) (left (car (cdr tree))) (right (cdr (cdr tree))))
        (if (< key here) (node here (insert left key) right)
            (if (< here key) (node here left (insert right key)) tree)))))

(define (fold-tree sum tree)
  (if tree
      (fold-tree (fold (fold-tree sum (car (cdr tree))) (car tree)) (cdr (cdr tree)))
      sum))

(define (grow tree count)
  (if (= count 0) tree (grow (insert tree (random-below 1000000000)) (- count 1))))

(print (repeat 2 (lambda (i) (fold-tree 0 (grow '() (scaled 100000)))) 0))
