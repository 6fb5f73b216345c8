;;; Differentiates and evaluates expressions, and keeps the latest results in a hash table.
(define count (inexact->exact (ceiling (* 4000 (string->number (cadr (command-line)))))))

(define (polynomial seed depth)
  (cond ((= depth 0) (if (even? seed) 'x (modulo seed 10)))
        (else (list (if (= 0 (modulo seed 3)) '+ '*)
                    (polynomial (+ (* seed 5) 1) (- depth 1))
                    (polynomial (quotient seed 2) (- depth 1))))))

(define (derive term)
  (cond ((not (pair? term)) (if (eq? term 'x) 1 0))
        ((eq? (car term) '+) (cons '+ (map derive (cdr term))))
        (else (list '+
                    (list '* (derive (cadr term)) (caddr term))
                    (list '* (cadr term) (derive (caddr term)))))))

(define (value term x)
  (cond ((eq? term 'x) x)
        ((number? term) (exact->inexact term))
        (else (let ((operands (map (lambda (each) (value each x)) (cdr term))))
                ((if (eq? (car term) '+) + *) (car operands) (cadr operands))))))

(define table (make-hash-table))

(let loop ((i 0) (sum 0))
  (if (< i (* 5 count))
      (let ((key (string-append "term-" (number->string (modulo (* i 7919) count))))
            (result (derive (derive (polynomial i 4)))))
        (hash-set! table key result)
        (loop (+ i 1) (+ sum (inexact->exact (floor (value result 0.5))))))
      (format #t "checksum ~a ~a~%" sum (hash-count (const #t) table))))
