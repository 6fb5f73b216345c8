; Makes a long list, drops most of it, and packs what is left. Compare the two heaps:
;   lisp demo.lisp
;   lisp --movable demo.lisp

(define (count-down n list)
  (if (= n 0) list (count-down (- n 1) (cons n list))))

(define (drop n list)
  (if (if (pair? list) (< 0 n)) (drop (- n 1) (cdr list)) list))

(define (keep-every n list)
  (if list (begin (set-cdr! list (drop n list))
                  (keep-every n (cdr list)))))

(define (sum list)
  (if list (+ (car list) (sum (cdr list))) 0))

(define numbers (count-down 1000000 '()))
(keep-every 20 numbers)
(compact)
(statistics)
(print (sum numbers))

; The dump shows sharing and cycles: this closure's environment holds a ring of one pair.
(define (closed-over ring)
  (set-cdr! ring ring)
  (lambda () ring))

(dump (closed-over (cons 'only '())))
