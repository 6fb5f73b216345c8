;;; Works through lists, strings, big integers and a hash table with the sequence functions.
(defparameter *count* (ceiling (* 20000 (read-from-string (ext:getenv "SCALE")))))

(defun entry (number)
  (let* ((digits (coerce (princ-to-string (* number 7919)) 'list))
         (codes (mapcar #'char-code (append digits (reverse digits)))))
    (list (coerce digits 'string)
          (reduce #'* (remove-if #'oddp codes) :initial-value (expt 3 50))
          (copy-tree (pairlis codes (make-list (length codes) :initial-element digits))))))

(let ((table (make-hash-table)) (sum 0))
  (dotimes (i (* 4 *count*))
    (let ((entry (entry i)))
      (setf (gethash (mod (* i 31) *count*) table) entry)
      (setf sum (mod (+ sum (second entry) (length (third entry))) 1000000007))))
  (format t "checksum ~a ~a~%" sum (hash-table-count table)))
