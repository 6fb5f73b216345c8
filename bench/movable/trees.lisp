; Builds and walks short-lived binary trees beside one that lasts.

(define (tree depth)
  (if (= depth 0) (cons '() '()) (cons (tree (- depth 1)) (tree (- depth 1)))))

(define (size tree)
  (if (car tree) (+ 1 (+ (size (car tree)) (size (cdr tree)))) 1))

(define (depth-for leaves) (if (< leaves 2) 0 (+ 1 (depth-for (/ leaves 2)))))

(define lasting (tree (depth-for (scaled 300000))))
(print (fold (repeat (scaled 600) (lambda (i) (size (tree (+ 8 (% i 8))))) 0) (size lasting)))
